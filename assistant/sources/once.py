"""One crawl, for a command that waits for it."""

import sys
import time

from tqdm import tqdm

from assistant.documents.models import Collection
from assistant.errors import UserError
from assistant.sources.access import access_source, managed_sources
from assistant.sources.actions import add_source, bring_back, mark_source
from assistant.sources.models import Run, Source
from assistant.sources.runs import LONGEST_WAIT_SECONDS
from assistant.tenants.models import Member


def crawl_once(url: str, collection: Collection, *, customer_safe: bool, actor: Member) -> Run:
    """Needs a worker. The site stays as a source with no schedule, so that the next crawl knows its pages."""
    source = managed_sources(actor).filter(kind=Source.Kind.WEBSITE, url=url, collection=collection).first()
    earlier = list(source.runs.exclude(finished=None).values_list("id", flat=True)) if source else []
    if source is None:
        source = add_source(Source.Kind.WEBSITE, url, collection.id, Source.Schedule.MANUAL, actor=actor)
    elif source.quiet_until.timestamp() > time.time() + LONGEST_WAIT_SECONDS:
        raise UserError(f"{url} asked not to be read again before {source.quiet_until:%Y-%m-%d %H:%M} UTC.")
    elif not source.runs.filter(finished=None).exists():  # an interrupted crawl goes on instead
        bring_back(source.id, actor=actor)  # as importing a folder again does for its files
    if customer_safe:
        mark_source(source.id, customer_safe=True, actor=actor)
    with tqdm(desc="Crawling", unit="page", file=sys.stderr, mininterval=0.5) as bar:
        while True:
            run = access_source(actor, source.id).runs.exclude(id__in=earlier).order_by("id").first()
            if run:
                bar.update(source.items.filter(last_run=run.id).count() - bar.n)
            if run and run.finished:
                return run
            time.sleep(0.2)
