# Build from the project's root: docker build -f deploy/Dockerfile -t briefrun .
FROM python:3.12-slim

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[oidc,otel,postgres,s3]"

# Tools go in /app, mounted or copied by an image built on this one. They write to /data.
RUN useradd --uid 10001 --create-home briefrun && install -d -o briefrun /data
ENV PYTHONUNBUFFERED=1 BRIEFRUN_TOOLS=/app/tools.py
WORKDIR /data
USER 10001

ENTRYPOINT ["briefrun"]
CMD ["worker"]
