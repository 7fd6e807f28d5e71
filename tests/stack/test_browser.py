from tests.browser.journey import chromium, upload_ask_and_open_citation


def test_the_main_job_works_behind_nginx_with_tls(stack, llm, tmp_path):
    link = stack.install.run("invite", "admin@kettles.example", "--tenant", "kettles", "--admin").strip()
    with chromium() as browser, browser.new_context(ignore_https_errors=True) as context:
        page, sockets = context.new_page(), []
        page.on("websocket", lambda socket: sockets.append(socket.url))
        upload_ask_and_open_citation(page, link, tmp_path, llm)
        assert {cookie["secure"] for cookie in context.cookies()} == {True}
    assert set(sockets) == {f"{stack.proxy.url.replace('https', 'wss')}/ws/chat"}
