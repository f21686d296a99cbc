"""How much a warning matters. Plain text asks the user to act; JSON lists every kind alike."""


class Note(str):
    """Worth knowing before the change is made. There is nothing to do about it."""


class Background(Note):
    """Only `doctor` prints it."""
