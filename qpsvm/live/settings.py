"""The tuning constants of the playground. They limit its effort, and prove nothing."""

MAX_POINTS = 1_000
"""With more points than this, a drag is no longer smooth and the points hide each other."""

MAX_CLASSES = 10
"""The classes that have a shape of their own."""

MAX_NAME_LENGTH = 500
"""The characters of a label or of a column's name, all of which travel in the address."""

SHOWN_NAME_LENGTH = 24
"""The characters of a label or of a column's name that fit a button."""

MAX_COORDINATE = 1e100
"""The largest size of a coordinate, so that a squared distance is still a float."""

MAX_EDGE = 100 * MAX_COORDINATE
"""The farthest edge of the view, which leaves room around any points on a screen of any shape."""

MAX_DEGREE = 10
"""The highest degree of a polynomial kernel. Beyond it, floats cannot draw the boundary."""

ROOM = 0.2
"""The share of the points' extent that is left free on each side, for more points."""

MAX_EXTENT_RATIO = 4
"""Up to this ratio of their extents, both axes have one scale, so that right angles look right."""

MAX_REQUEST_BYTES = 2**20
"""The largest request. It leaves room for the longest address that the page sends on."""

SOLVE_SECONDS = 3
"""The time for one solve, after which the view says that nothing is proved."""

DETAIL_SECONDS = 3
"""The time for the roles or for the path. A move abandons them."""

POLL_SECONDS = 0.04
"""How long a request waits for a slow reply, and so the longest that it holds up a move."""

MAX_SLOW_REPLIES = 8
"""The slow replies that may be under way at once. Each open page waits for at most one."""

SOLVER_SECONDS = 5
"""The time for the user's own solver and its diagnosis, after which it counts as hanging."""

CONNECTION_SECONDS = 60
"""The server closes a connection that has been silent, or has waited its turn, for this long."""

DEFAULT_PORT = 8737
"""The port that is tried first. A fixed one lets a bookmark outlive the server."""

GRID_SAMPLES = 90
"""The points on each axis at which f is traced. A cell is then about 8 pixels wide."""

DIGITS = 4
"""The significant digits of a number in the view, which can be read from the back of a room."""

BOUND_DIGITS = 11
"""The significant digits of the proved bounds, which are at most 1e-9 apart."""

NOISE = 1e-9
"""A number below this share of the numbers around it is rounding, and is shown as 0."""

CAP_HEADROOM = 5
"""The chart of α reaches up to the cap, unless that is over this many times the largest α."""

MAX_POINTS_FOR_EXACT_PATH = 20
"""Up to this many points, the breakpoints are found as fractions, which may then be short."""

MAX_BREAKPOINT_LENGTH = 9
"""A breakpoint whose fraction has more characters is written as a decimal, but stays exact."""

MAX_STEPS = 300
"""The length of a subgradient run. Each frame runs it afresh up to its own step."""

GAP_DECADES = (-5, 3)
"""The powers of ten between which the chart of a run draws its gap."""
