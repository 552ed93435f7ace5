"""Scripts on the public interface. Run one as `python -m workflows.NAME`; it writes reports/NAME."""
