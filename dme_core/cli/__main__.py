import sys

from dme_core.cli import main

sys.exit(main())
