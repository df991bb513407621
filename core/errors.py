"""Exceptions whose messages are displayed to users."""

from .language import ERROR, Message


class InputError(ValueError):
    """Invalid input. The message states the cause and the remedy, in the current language."""

    def __init__(self, template: str, /, **values: object) -> None:
        super().__init__(template)
        self.message = Message(template, "invalid_input", ERROR, **values)

    def __str__(self) -> str:
        return str(self.message)


class MissingRecordsError(InputError):
    """A required data set is not in the data directory."""

    def __init__(self, dataset: str) -> None:
        super().__init__(dataset)
        self.dataset = dataset
        self.message = Message(
            "The '{dataset}' records are not in the data directory. Get them on the Data page, or with the "
            "command: data download {dataset}",
            "missing_records",
            ERROR,
            dataset=dataset,
        )


class NoStormError(InputError):
    """A track file is valid, but lists no storm. For a feed, this is an empty result and not a failure."""
