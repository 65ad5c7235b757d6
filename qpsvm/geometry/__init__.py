"""Where the lines of a picture lie. The still plots and the playground both draw from this."""
