"""The handler for all of `api/acp/`. The routes load with the first request."""

from typing import Any

from jupyter_core.utils import ensure_async
from jupyter_server.base.handlers import APIHandler
from tornado import web


class AcpHandler(APIHandler):
    auth_resource = "acp"

    @web.authenticated
    async def get(self, path: str) -> None:
        from . import openapi, routing

        # Tornado has unquoted `path`, in which a slash that is part of an id would be lost.
        quoted = self.request.path.removeprefix(f"{self.base_url}api/acp/")
        method, path = self.request.method or "", quoted.rstrip("/")
        if (method, path) == ("GET", routing.OPENAPI):
            await self._authorize("read")
            await self.finish(openapi.document())
            return
        route, parts = routing.match(method, path)
        await self._authorize(route.action)
        query = {name: self.get_query_argument(name) for name in self.request.query_arguments}
        address, root = self.settings["acp_runner"].address, self.settings["serverapp"].root_dir
        caller = routing.HttpCaller(str(address), root)
        status, body = await routing.answer(caller, route, parts, query, self.request.body)
        self.set_status(status)
        await self.finish(body)

    post = put = delete = get

    def compute_etag(self) -> Any:
        return None

    async def _authorize(self, action: str) -> None:
        allowed = self.authorizer.is_authorized(self, self.current_user, action, "acp")
        if not await ensure_async(allowed):
            raise web.HTTPError(403, f"You may not {action} acp.")
