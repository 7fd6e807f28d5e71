import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Mention",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("document_id", models.BigIntegerField()),
            ],
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["tenant_id", "-time", "-id"], name="audit_event_tenant__7ba447_idx"),
        ),
        migrations.AddField(
            model_name="mention",
            name="event",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="mentions", to="audit.event"
            ),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(fields=["document_id", "-event"], name="audit_menti_documen_0676a2_idx"),
        ),
    ]
