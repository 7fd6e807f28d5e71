from django.urls import path

from assistant.web import failures
from assistant.web.rules import public
from assistant.web.views import (
    account,
    audit,
    chat,
    collections,
    company,
    documents,
    evaluation,
    gaps,
    groups,
    health,
    library,
    members,
    overview,
    questions,
    reset,
    search,
    settings,
    signin,
    sources,
    sso,
    tokens,
    uploads,
    verified,
    why,
)

urlpatterns = [
    path("healthz", public(health.alive)),
    path("readyz", public(health.ready)),
    path("metrics", public(health.metrics)),
    *signin.urlpatterns,
    *account.urlpatterns,
    *tokens.urlpatterns,
    *reset.urlpatterns,
    *sso.urlpatterns,
    *company.urlpatterns,
    *audit.urlpatterns,
    *chat.urlpatterns,
    *why.urlpatterns,
    *overview.urlpatterns,
    *evaluation.urlpatterns,
    *questions.urlpatterns,
    *search.urlpatterns,
    *documents.urlpatterns,
    *library.urlpatterns,
    *uploads.urlpatterns,
    *collections.urlpatterns,
    *sources.urlpatterns,
    *verified.urlpatterns,
    *gaps.urlpatterns,
    *members.urlpatterns,
    *groups.urlpatterns,
    *settings.urlpatterns,
]

handler400 = failures.bad_request
handler404 = failures.no_such_page
handler500 = failures.server_error
