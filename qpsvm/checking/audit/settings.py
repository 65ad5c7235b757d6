"""The tuning constants of an audit."""

# The problems. A seed must always give the same ones, so a change here is a change for users.

ROW_DIGITS = 4
"""Entries of X have this many significant digits, so that a failing problem is short to print."""

TARGET_DIGITS = 7
"""Targets have more digits, so that they keep their spread when they are moved far from 0."""

SMALL_SHAPES = ((5, 5), (7, 3), (12, 2), (20, 4), (45, 6))
"""The rows and columns of the small families, beside the two smallest that the classes allow."""

ODD_SHAPES = ((17, 17), (65, 33), (33, 65), (257, 33))
"""Rows and columns that both leave a tail of one after a usual block."""

SHAPE_BEYOND_16_BITS = (513, 129)
"""A matrix of this shape has more entries than 16 bits can count."""

USUAL_SHAPE = (20, 3)
"""The rows and columns of a problem that varies its scale, its position or its outliers."""

SCALES = (1e-6, 1e-3, 0.1, 10, 100, (10, 0.1, 1), (0.01, 1, 30))
"""The factors on X in the family "scales": one for all columns, or one for each."""

SHIFT = 5
"""The family "shifted" moves the rows this many times the kernel's length either way."""

OUTLIER_FACTORS = (-3, 0, 10)
"""What the first or the last row is multiplied by, to make it an outlier of one class."""

SPARSE_SHAPE = (40, 150)
"""The rows and columns of the problem that is nearly all zeros."""

SPARSE_SHARE = 0.02
"""The share of its entries that are not 0. Some rows and many columns are then empty."""

SPARSE_SCALE = 5
"""The factor on those entries, which makes up for most of the length that the rows have lost."""

WEIGHTED_ROWS = (6, 12, 24, 48)
"""The sizes of the family "weights", in which some rows have the weight 0."""

ROW_WEIGHTS = (0.5, 1, 2, 5)
"""The weights that a row may get, beside the least one."""

LEAST_WEIGHT = 0.25
"""The least weight outside the family "weights"."""

FIRST_ROW_WEIGHT = 3
"""The weight of the first row of each class, so that no class is left without any weight."""

CENTRE_ANGLE = 0.9
"""The first class's centre lies at this angle in radians, so that no boundary follows an axis."""

OVERLAP_RADIUS = 0.5
"""Clouds of width 2 overlap much if their centres lie on a circle of this radius."""

APART_RADIUS = 1.5
"""On a circle of this radius times the number of classes, the clouds can be separated."""

REPEATED_LENGTH = 0.3
"""Repeated rows are shrunk to this share of `row_length`, so that their α are at their caps."""

MOST_COPIES = 4
"""A repeated row comes up to this many times."""

DECIDING_LENGTH = 0.6
"""A row that decides the optimum has this share of `row_length`, so that its α is at its cap."""

DECIDING_LENGTH_UNDER_L1 = 2
"""The same under an l1 penalty, which would give up a short row."""

COMMON_CLASS_ROWS = 250
"""In the family "rare-class" one class has two rows, and each other class has this many."""

MANY_CLASSES = (5, 11)
"""The numbers of classes in the family "classes". With 11, a label has two digits."""

LONGEST_LINEAR_BLOCK = 4096
"""The longest block of rows that is tried without a kernel."""

LONGEST_KERNEL_BLOCK = 512
"""The same with a named kernel, where a solver's work grows at least as the square of the rows."""

LONGEST_GRAM_BLOCK = 256
"""The same with any other kernel, whose whole matrix must be proved to be semidefinite."""

LONGEST_SHORT_BLOCK = 256
"""Families of longer blocks have "many-" in their names, so that a slow solver can skip them."""

BLOCK_SIZES = (4, 8, 10, 16, 32, 64, 100, 128, 256, 512, 1000, 1024, 2048, 4096)
"""The usual lengths of a vector register, a batch, a tile or a cache, in rows or columns."""

MAX_COLUMNS = 1024
"""The longest block of columns that is tried, and the most columns given to suit `subject_to`."""

TINY_PROBLEMS = 2000
"""The size of the family "tiny". A bug that needs a tie shows on about one problem in a hundred."""

# The search for failures, and their shrinking

FEW_ROWS = 8
"""Up to this many rows, the number of rows does not tell one bug from another."""

FEW_COLUMNS = 4
"""Up to this many columns, the number of columns does not tell one bug from another."""

LARGE_ENTRY = 30
"""An entry counts as large beyond this size, and a column as small within its reciprocal."""

CLEAR_MISS = 10
"""A shrunk problem must fail by this many times `tol`, or by half as much as the first problem did.
Otherwise shrinking would end at a failure by a hair, which shows the bug badly."""

MAX_PLACES_TO_TRY_ALL = 40
"""Shrinking tries every chunk if there are at most this many rows, columns or entries. Otherwise a
failure that needs 257 rows would cost a trial for each of them, in every round."""

MAX_REFUSALS = 8
"""With more places than that, a size of chunk is given up after this many vain tries in a row."""

DIAGNOSIS_SECONDS = 10
"""The time that one search for causes may take."""

HANG_FACTOR = 10
"""A run that the time limit ends is called a hang only if it took this many times as long as every
earlier run. Otherwise the audit merely ran out of time."""

MAX_TEST_LINES = 60
"""A test to paste is left out of the printed report if it has more lines than this."""

LINE_WIDTH = 96
"""The number of characters at which the report and its tests are wrapped."""

LEAST_HANG_SECONDS = 0.5
"""However quick a program has been, a call gets this long, since a busy machine may hold it up."""

OUTPUT_BYTES = 4096
"""So much of the end of a program's output is kept."""

OUTPUT_LINES = 12
"""So many of its last lines are shown, which is enough for the end of a traceback."""
