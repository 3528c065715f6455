"""``python -m seedcut`` is the `seedcut` command."""

from seedcut.cli import main

raise SystemExit(main())
