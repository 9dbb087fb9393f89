"""Compiles and runs programs in any language, apart from the judge that scores them."""
