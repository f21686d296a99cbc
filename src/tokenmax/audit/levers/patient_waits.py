"""patient-waits: the requests in which the model only asks whether its script has ended.

A poll of a command, as opposed to a script, stays: the model chooses how long those wait, and the
first wait for a command ends after 30 seconds whatever is set.
"""

from msgspec.structs import replace

from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Policy, Proposal, Review
from tokenmax.audit.replay import Effect, Variation
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import plural

# Every release that takes the key waits 30 seconds, and one more before it yields.
USUAL_SECONDS, OUR_SECONDS = 30.9, 240


def propose(review: Review, lever: Lever, asked: bool | None) -> Proposal:
    polls = [
        seconds
        for each in review.ledger.conversations
        for at, seconds in each.thread.polls.items()
        if seconds <= OUR_SECONDS and each.requests[at].passes
    ]
    if not polls:
        finding = "No request only waited for a script. Polls of a command stay as they are."
        return Proposal(True, _waiting(OUR_SECONDS), finding)
    finding = f"{plural(len(polls), 'request')} only waited for a script."
    if short := sum(seconds <= USUAL_SECONDS for seconds in polls):
        finding += f" Today's 30 seconds would spare {short:,} of them anyway."
    finding += " A command of over 30 seconds is still polled, unless the script loops."
    return Proposal(
        True, _waiting(OUR_SECONDS), finding, Policy.ALWAYS, doubt=_doubt(review, lever)
    )


def _doubt(review: Review, lever: Lever) -> str:
    """Our key lies in a table that the user may have written as a plain switch."""
    for settings, _ in review.uses(review.main):
        for found in settings.values(*lever.sets[0].key[:-1]):
            if isinstance(found.value, bool):
                table = f"{{ enabled = {str(found.value).lower()} }}"
                return f"First write {found.source} as {table}."
    return ""


def today(review: Review) -> Effect:
    return _waiting(OUR_SECONDS if review.setup.now("patient-waits") is True else USUAL_SECONDS)


def _waiting(seconds: float) -> Effect:
    def effect(conversation: Conversation, change: Variation) -> Variation:
        return replace(change, patience=seconds) if conversation.thread.polls else change

    return effect
