"""Health, readiness and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from service.api.runtime import metrics
from service.domain.results import result

router = APIRouter(tags=["service"])


@result
class Status:
    """The state of the worker that answered."""

    status: str
    """`ok`."""


@router.get("/healthz", summary="Is the process alive?", operation_id="health")
async def health() -> Status:
    return Status("ok")


@router.get("/readyz", summary="Is it ready for work?", operation_id="ready")
async def ready() -> Status:
    """A worker takes connections only once its kernels are compiled, and stops taking them when it drains."""
    return Status("ok")


@router.get(
    "/metrics",
    summary="Prometheus metrics, summed over the workers",
    operation_id="metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
def scrape() -> Response:
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)
