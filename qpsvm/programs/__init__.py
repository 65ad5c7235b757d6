"""`prove`: the status of any linear or convex quadratic program that is written in CVXPY.

| Module         | Job                                                              |
|----------------|------------------------------------------------------------------|
| `source`       | The user's own objects, and their names                          |
| `refusals`     | What is no convex QP, or is too large                            |
| `reading`      | From CVXPY's problem to exact matrices                           |
| `convexity`    | A certificate that P is semidefinite                             |
| `first_answer` | An answer in floats, from OSQP or another solver                 |
| `homotopy`     | From that answer to an exact optimum or ray                      |
| `elimination`  | The homotopy's sparse linear systems; `lifting` has the dense    |
| `statuses`     | From optima and rays to the certificate of a status              |
| `completion`   | The values of the atoms at another solver's point                |
| `verdicts`     | Another solver's point, held against the optimum                 |

Only the first three have to be right for a status to be true. What the others find is checked by
`qpsvm.proof.programs`.
"""
