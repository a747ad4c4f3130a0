"""The handler for all of `api/acp/`. The routes load with the first request."""

from typing import Any

from jupyter_core.utils import ensure_async
from jupyter_server.base.handlers import APIHandler
from tornado import web


class AcpHandler(APIHandler):
    auth_resource = "acp"

    @web.authenticated
    async def get(self, path: str) -> None:
        from .routing import answer, match

        route, arguments = match(self.request.method or "", path)
        allowed = self.authorizer.is_authorized(self, self.current_user, route.action, "acp")
        if not await ensure_async(allowed):
            raise web.HTTPError(403, f"You may not {route.action} acp.")
        query = {name: self.get_query_argument(name) for name in self.request.query_arguments}
        address = str(self.settings["acp_runner"].address)
        root = self.settings["serverapp"].root_dir
        status, body = await answer(route, arguments, query, self.request.body, address, root)
        self.set_status(status)
        await self.finish(body)

    post = put = delete = get

    def compute_etag(self) -> Any:
        return None
