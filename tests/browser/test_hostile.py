"""Whatever an agent sends is text."""

from playwright.sync_api import expect

from tests.browser.lab import PANEL
from tests.support.mock import select

FORBIDDEN = ", ".join(
    f".jp-acp {each}"
    for each in (
        "script",
        "style",
        "iframe",
        "object",
        "svg",
        "[onerror]",
        "[onfocus]",
        "img:not([src^='data:image/png'])",
        "a:not([href^=http])",
        "form:not(.jp-acp-request)",
        ".fake",
    )
)


def test_nothing_runs_and_no_request_leaves_the_page(lab, mock):
    bait = f"{lab.server.url}bait"
    bad = (
        f"\"'></code></pre></option></select><img src={bait} onerror=pwned=1><script>pwned=1</script>"
        f"<style>@import '{bait}';</style><iframe src={bait}></iframe><svg onload=pwned=1>"
        f"<button class='fake jp-acp-allow_once' autofocus onfocus=pwned=1>\x1b]8;;{bait}\x07\x1b[2J\u202e"
    )
    markdown = (
        f"{bad}\n\n![x]({bait}) [x](javascript:pwned=1) [y](command:docmanager:delete) <javascript:pwned=1>\n\n"
        f"$\\href{{javascript:pwned=1}}{{x}}$ $\\style{{background:url({bait})}}{{x}}$ $\\class{{fake}}{{x}}$\n\n"
        f"```{bad}\n{bad}\n```\n\n|{bad}|\n|-|\n|{bad}|"
    )
    blocks = [
        {"type": "text", "text": markdown},
        {"type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+"},
        {"type": "image", "mimeType": "image/png", "data": bad, "uri": bait},
        {"type": "resource_link", "uri": "javascript:pwned=1", "name": bad},
        {"type": "resource", "resource": {"uri": bad, "text": bad}},
        {"type": bad, "mimeType": bad},
    ]
    content = [{"type": "content", "content": block} for block in blocks]
    content += [{"type": "diff", "path": bad, "oldText": bad, "newText": bad * 2}]
    call = {"toolCallId": bad, "title": bad, "kind": bad, "status": bad, "content": content}
    call |= {"rawInput": {"command": bad, "cwd": bad, bad: bad}, "locations": [{"path": bad}]}
    call["_meta"] = {"terminal_output": {"terminal_id": bad, "data": bad}}
    field = {"type": "string", "title": bad, "description": bad, "default": bad, "format": bad}
    schema = {
        "description": bad,
        "properties": {bad: field, "b": {**field, "oneOf": [{"const": bad, "title": bad}]}},
    }
    options = [
        {"optionId": bad, "name": bad, "kind": bad},
        {"optionId": "ok", "name": "OK", "kind": "allow_once"},
    ]
    mock.configure(session={"configOptions": [select(bad, "model", bad, f"{bad}/{bad}")]})
    updates = [
        *(
            (kind, {"content": block})
            for block in blocks
            for kind in ("agent_message_chunk", "agent_thought_chunk")
        ),
        ("tool_call", call),
        ("plan", {"entries": [{"content": bad, "status": bad}]}),
        ("plan_update", {"plan": {"planId": "p", "content": markdown}}),
        ("notice", {"severity": bad, "title": bad, "description": bad}),
        ("compaction_update", {"status": bad, "summary": blocks}),
        ("subagent_update", {"sessionId": bad, "title": bad, "description": bad}),
        ("session_info_update", {"title": bad}),
        ("usage_update", {"used": 1, "size": 2, "cost": {"amount": 1, "currency": bad}}),
        (bad, {bad: bad}),
    ]
    mock.play(
        [
            *(["update", *each] for each in updates),
            ["ask", {**call, "toolCallId": "2"}, options],
            [
                "call",
                "elicitation/create",
                {"mode": "form", "message": bad, "requestedSchema": schema},
            ],
            ["call", "elicitation/create", {"mode": "url", "message": bad, "url": f"{bait}?{bad}"}],
            ["stderr", bad],
            ["fail", {"code": -1, "message": bad}],
        ]
    )
    requested = []
    lab.page.on("request", lambda request: requested.append(request.url))

    def inspect():
        for _ in range(2):
            lab.page.evaluate(
                "document.querySelectorAll('.jp-acp details:not([open]) > summary').forEach(s => s.click())"
            )
            lab.page.wait_for_timeout(400)
        assert (
            lab.page.evaluate(
                "css => [...document.querySelectorAll(css)].map(e => e.outerHTML)", FORBIDDEN
            )
            == []
        )
        assert lab.page.evaluate("window.pwned") is None
        assert not [url for url in requested if "bait" in url or not url.startswith(lab.server.url)]
        assert not {"\x1b", "\u202e"} & set(lab.page.locator("body").text_content())

    lab.start(mock, "%%acp\nGo", "%acp sessions\n%acp status\n%acp set\n%acp log")
    lab.page.evaluate("jupyterapp.shell.activateById('jp-acp-sidebar')")
    lab.run(1)
    for number, answer in enumerate(("OK", "Send", "Decline")):
        expect(lab.page.locator(".jp-acp-answered")).to_have_count(number)
        expect(lab.button(answer)).to_be_visible()
        inspect()
        lab.button(answer).click()
    lab.finished(1)
    lab.run(2)
    lab.finished(2)
    inspect()
    expect(lab.output(1)).to_contain_text("<script>pwned=1</script>")
    saved = lab.save().cells[1].outputs[0].data["text/html"]
    lab.page.evaluate(f"html => {PANEL}.node.insertAdjacentHTML('beforeend', html)", saved)
    inspect()
