"""Looking into a page the way that a reader does."""

from napari_concord.analyses.base.result import Finding, Gallery, Table


def section(page, title):
    return next((own for own in page.sections if own.title == title), None)


def parts(page, title, kind):
    return [part for part in section(page, title).parts if isinstance(part, kind)]


def finding(page, words):
    """The one finding whose headline holds these words."""
    (found,) = [
        own for own in parts(page, page.sections[0].title, Finding) if words in own.headline
    ]
    return found


def frames(page, title):
    return [table.frame for table in parts(page, title, Table)]


def cards(page, title):
    return [card for gallery in parts(page, title, Gallery) for card in gallery.cards]
