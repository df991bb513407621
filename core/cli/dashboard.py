"""Start Streamlit, which reads `.streamlit/config.toml` beside `app.py` from any working directory."""

from streamlit.web import cli

from ..paths import ROOT


def serve_dashboard(options: list[str]) -> int:
    """Run the dashboard with Streamlit's command-line `options`, and return the exit code."""
    cli.main(["run", str(ROOT / "app.py"), *options], prog_name="typhoonflow")
    return 0
