FROM python:3.11-slim-bookworm AS base
# Kernels are compiled for this processor family, so the cache holds on any host of it. On Arm, pass CPU=generic.
ARG CPU=x86-64-v3
ENV PATH="/opt/lagwise/bin:$PATH" \
    NUMBA_CACHE_DIR=/opt/lagwise/cache/numba \
    NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES="" \
    MPLCONFIGDIR=/opt/lagwise/cache/matplotlib

FROM base AS build
WORKDIR /src
COPY requirements.txt ./
RUN python3 -m venv /opt/lagwise && pip install --no-cache-dir -q -r requirements.txt
COPY pyproject.toml README.md ./
COPY service ./service
RUN pip install --no-cache-dir -q --no-deps . && lagwise warm && chmod -R a+rX /opt/lagwise

FROM base
COPY --from=build /opt/lagwise /opt/lagwise
ENV LAGWISE_HOST=0.0.0.0 \
    LAGWISE_PORT=8000
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=30s \
    CMD ["python3", "-c", "import os, urllib.request as web; web.urlopen('http://127.0.0.1:' + os.environ['LAGWISE_PORT'] + '/readyz')"]
CMD ["lagwise", "serve"]
