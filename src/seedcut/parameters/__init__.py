"""Each parameter's default, range and help text. The API, widgets and command line read these."""
