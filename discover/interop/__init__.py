"""Other tools' configs, translated into ours."""
