from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("documents", "0002_stretches")]

    operations = [
        migrations.CreateModel(
            name="RetiredIndex",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=60)),
                ("dimensions", models.IntegerField()),
                ("on_server", models.BooleanField()),
            ],
        ),
    ]
