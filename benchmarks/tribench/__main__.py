import sys

from tribench.cli import main

sys.exit(main())
