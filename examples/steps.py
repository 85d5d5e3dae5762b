"""A solver with two faults to find: one step converges slowly, and every checkpoint stays in memory."""
import litl

history: list[bytearray] = []


@litl.span("checkpoint")
def checkpoint() -> None:
    history.append(bytearray(1_000_000))


def solve(rate: float) -> None:
    residual = 1.0
    while residual > 0.01:
        field = [0.0] * 100_000
        residual *= rate + sum(field)
        litl.counter("residual", residual)


for step in range(5):
    with litl.span("step", step=step):
        solve(0.98 if step == 3 else 0.05)
        checkpoint()
