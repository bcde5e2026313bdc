"""The web app: which function makes each page, and what keeps it private and free of scripts."""

from collections.abc import Callable, Iterator

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from eval_assets import sql
from eval_assets.engine.engine import plain_errors
from eval_assets.errors import EvalAssetsError, InputError, RefusedError
from eval_assets.report.folder import writable
from eval_assets.viewer.addresses import LOOPBACK, address
from eval_assets.viewer.memory import Memory
from eval_assets.viewer.pages import compare, item, lists, numbers, outputs, reports, suites
from eval_assets.viewer.sources import Source
from eval_assets.viewer.visit import Visit, render

PAGES: dict[str, Callable[[Visit], str]] = {
    "": suites.suite_page,
    "compare": compare.compare_page,
    "outputs": outputs.outputs_page,
    "item": item.item_page,
    "list": lists.list_page,
    "number": numbers.number_page,
    "report": reports.report_page,
    "earlier": reports.earlier_page,
}
_HEADERS = {
    # As a header, this also holds for an earlier report, which anyone may have edited on disk.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    # Back must verify the numbers again too.
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def build_app(source: Source, memory: Memory) -> Starlette:
    """Its endpoints never wait, so pages are made one at a time and `memory` needs no lock."""

    def visit_to(con: sql.Connection, suite: str, page: str = "", /, **query: str) -> Visit:
        with plain_errors():
            snapshot = source.snapshot(suite)
        return Visit(source, snapshot, snapshot.inputs(con), memory, page, query)

    def each_suite(con: sql.Connection) -> Iterator[Visit | suites.Unreadable]:
        for name in source.suite_names():
            try:
                yield visit_to(con, name)
            except EvalAssetsError as error:
                yield suites.Unreadable(name, str(error))

    async def home(request: Request) -> Response:
        if len(names := source.suite_names()) == 1:
            return RedirectResponse(address(names[0]), headers=_HEADERS)
        with memory.database.cursor() as con:
            return _html(suites.suites_page(source, each_suite(con)))

    async def of_suite(request: Request) -> Response:
        suite, page, query = request.path_params["suite"], request.path_params.get("page", ""), request.query_params
        if page not in PAGES or suite not in source.suite_names() or "\0" in "".join(query.values()):
            return await nowhere(request)
        visit = None
        try:
            with memory.database.cursor() as con, plain_errors():
                return _html(PAGES[page](visit := visit_to(con, suite, page, **query)))
        except EvalAssetsError as error:
            is_address = visit and isinstance(error, InputError)
            title = (
                "Nothing to show" if is_address else "Not current" if isinstance(error, RefusedError) else "Unreadable"
            )
            shown = render("problem", source, visit=visit, suite=suite, title=title, problems=error.problems)
            return _html(shown, 404 if is_address else 409)

    async def nowhere(request: Request, *_: Exception) -> Response:
        return _html(render("problem", source, title="Not found", problems=["No page has this address."]), 404)

    return Starlette(
        routes=[Route("/", home), Route("/suites/{suite}/", of_suite), Route("/suites/{suite}/{page}", of_suite)],
        # A web page can point a name of its own at 127.0.0.1, and could then read the answers.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost", "[::1]"])],
        exception_handlers={404: nowhere},
    )


def _html(page: str, status: int = 200) -> Response:
    return HTMLResponse(writable(page), status, _HEADERS)
