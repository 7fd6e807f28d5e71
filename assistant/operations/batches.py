from django.db.models import QuerySet


def delete_some(rows: QuerySet, most: int) -> bool:
    """Return whether there were any. Django loads all that one `delete` cascades to, and holds its locks as long."""
    ids = list(rows.values_list("pk", flat=True)[:most])
    rows.model._base_manager.filter(pk__in=ids).only("pk").delete()
    return bool(ids)
