"""`python app.py` serves the workbench. A Hugging Face Space starts here too."""

from artsim.cli import main

if __name__ == "__main__":
    main()
