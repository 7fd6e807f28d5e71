from importlib import import_module

from django.apps import apps

from assistant.audit.models import Action, Mention
from assistant.audit.record import record


def test_an_upgrade_gives_earlier_events_the_mentions_that_new_ones_get(cast):
    def mentions():
        return sorted(Mention.objects.values_list("event__action", "document_id"))

    record(Action.MOVED, cast.admin, documents=[7, 8, 7])
    record(Action.READ_BY_PROGRAM, cast.admin, documents=[])
    recorded = mentions()
    Mention.objects.all().delete()
    import_module("assistant.audit.migrations.0003_fill_mentions").fill(apps, None)
    assert mentions() == recorded == [(Action.MOVED, 7), (Action.MOVED, 8)]
