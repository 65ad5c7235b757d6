"""The readers of file formats. Each ends in `Examples`, of which `data.tabulation` makes a table.

A table goes through these modules in turn:

    source        from a path to bytes and lines
    grids, arff   from those to a `Grid` of cells
    heading       from that to a `Sheet`, whose header is told from its rows
    roles         which columns are the features, and which is the label
    columns       from their cells to `Examples`
    text_columns  the errors on features that hold text

`arrays` and `libsvm_format` make `Examples` directly. Three parameters recur. `selection` holds
the user's options. `like` is the training file's `Schema` while a test file is read, and else None.
`task` says what y holds: "classes", a regression's "targets", or "nothing" for one-class.

New rows for an answer key have no training file. `training` holds what the key remembers of it, and
`new_columns` takes the place of `roles`.
"""
