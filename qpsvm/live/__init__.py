"""The playground: a view in which each change of the rows is solved, proved and drawn.

The page holds one `State`, and sends it with each request. `session` answers with a `frame`, which
has every line and every sentence to show, so the JavaScript in `web` only draws. `widget` carries
those messages in a notebook, and `server` in a browser.
"""
