"""`python -m keras_costsens`, the same as `keras-costsens`."""

import sys

from keras_costsens.cli import main

sys.exit(main())
