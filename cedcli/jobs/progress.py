"""What long work says of itself as it goes."""


class Progress:
    """This one says nothing."""

    def update(self, stage: str, done: int, expected: int) -> None:
        """`expected` may grow."""

    def note(self, text: str) -> None:
        """A line that stays."""
