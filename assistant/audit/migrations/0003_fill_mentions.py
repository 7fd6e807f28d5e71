from itertools import islice
from typing import Any

from django.db import migrations


def fill(apps: Any, schema_editor: Any) -> None:
    mention = apps.get_model("audit", "Mention")
    mention.objects.all().delete()  # left by going back one step
    events = apps.get_model("audit", "Event").objects.values_list("id", "details").iterator()
    mentions = (
        mention(event_id=event_id, document_id=document_id)
        for event_id, details in events
        for document_id in set(details.get("documents") or ())
    )
    while batch := list(islice(mentions, 2000)):
        mention.objects.bulk_create(batch)


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_mention")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
