"""Starts the dashboard from a checkout or an installed wheel, in any folder."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def launch(port: int | None = None) -> None:
    """Serve until interrupted. Streamlit takes its settings from the folder of app.py."""
    from streamlit.web.cli import main

    installed = _PACKAGE / "dashboard"
    home = installed if installed.is_dir() else _PACKAGE.parent
    options = [] if port is None else ["--server.port", str(port)]
    main(["run", str(home / "app.py"), *options], prog_name="streamlit")
