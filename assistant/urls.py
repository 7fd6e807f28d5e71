from django.urls import path

from assistant.web import failures
from assistant.web.rules import public
from assistant.web.views import chat, health, signin

urlpatterns = [
    path("healthz", public(health.alive)),
    path("readyz", public(health.ready)),
    path("metrics", public(health.metrics)),
    *signin.urlpatterns,
    *chat.urlpatterns,
]

handler400 = failures.bad_request
handler404 = failures.no_such_page
handler500 = failures.server_error
