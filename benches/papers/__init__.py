"""Every experiment of the two papers. Run it with `make papers DATA=FOLDER`."""
