"""`python -m ppl_models` runs the command line."""

from ppl_models.cli import main

if __name__ == "__main__":
    main()
