"""`python -m refactor_rs` is the `refactor-rs` command."""

from .cli import main

raise SystemExit(main())
