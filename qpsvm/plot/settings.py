"""The tuning constants of the plots. They change how a picture looks, and prove nothing."""

BORDER = 0.12
"""The share of the points' extent that is left free on each side of a picture."""

MAX_EXTENT_RATIO = 4
"""Up to this ratio of their extents, both axes have one scale, so that right angles look right."""

MAX_LINEAR_MARGIN = 20
"""Margins beyond this size get a logarithmic axis, or the stretch from 0 to 1 would vanish."""

TITLE_WIDTH = 56
"""The characters in one line of a title, which then fits above the axes."""

MAX_NAME_LENGTH = 32
"""The characters of a user's label or column name that fit a legend."""

MAX_LEGEND_ROWS = 16
"""The entries in one column of a legend, which then is no taller than the axes."""

UNCROWDED_POINTS = 50
"""With more points than this, markers shrink and rings fade, so that they hide each other less."""

MAX_VECTOR_MARKERS = 2_000
"""More markers than this are drawn as pixels, which keeps an SVG or a PDF small."""

LINEAR_GRID_POINTS = 500
"""The points on each axis at which a linear f is evaluated. Many keep the corners sharp."""

KERNEL_GRID_POINTS = 200
"""The points on each axis at which a kernel's f is evaluated. Each needs a row of kernel values."""

CURVE_POINTS = 1_000
"""The points at which a regression's f of one feature is evaluated, which is about one a pixel."""

PATH_SAMPLES = 200
"""The values of C or lam that are added to a path's knots, as straight pieces bend on log axes."""

MAX_NAMED_FEATURES = 7
"""The entries of w that a path's picture names, which is one for each colour."""

MAX_OPAQUE_LINES = 15
"""With more lines of α than this in one class, they fade, so that they hide each other less."""

HISTORY_TOLERANCE = 1e-6
"""The share by which a solver's own objective, perhaps in float32, may fall below the optimum."""

PROJECTION_LANDMARKS = 200
"""A projection looks for its plane in the span of about this many rows, which keeps it quick."""

EIGENVALUE_CUTOFF = 1e-12
"""An eigenvalue below this share of the largest is rounding, and gives a projection no axis."""
