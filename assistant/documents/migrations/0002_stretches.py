import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("documents", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Stretch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("first", models.IntegerField()),
                ("start", models.IntegerField()),
                ("header", models.JSONField(null=True)),
                ("blocks", models.JSONField()),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stretches",
                        to="documents.version",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("version", "first"), name="one_stretch_per_place")]
            },
        ),
        # A stretch may have any length, so what is stored already becomes one. Only an empty database goes back.
        migrations.RunSQL(
            'INSERT INTO documents_stretch (version_id, "first", "start", blocks) '
            "SELECT version_id, 0, 0, blocks FROM documents_content",
            migrations.RunSQL.noop,
        ),
        migrations.DeleteModel(name="Content"),
    ]
