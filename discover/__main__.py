from discover.cli.main import script

script()
