FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv && uv venv /opt/footnote
WORKDIR /source
# The CPU build of torch leaves out 4 GB of GPU libraries.
ENV VIRTUAL_ENV=/opt/footnote UV_TORCH_BACKEND=cpu UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
# The dependencies come first, so that a change to the source reuses their layer.
COPY pyproject.toml constraints.txt ./
RUN uv pip install -r pyproject.toml -c constraints.txt
COPY . .
RUN uv pip install --no-deps .

FROM python:3.11-slim-bookworm
# Tesseract reads scanned PDFs.
RUN apt-get update && apt-get install -y --no-install-recommends tesseract-ocr && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home footnote && install -d -o footnote -g footnote /data /cache
COPY --from=build /opt/footnote /opt/footnote
ENV PATH=/opt/footnote/bin:$PATH FOOTNOTE_DATA_DIR=/data XDG_CACHE_HOME=/cache PYTHONUNBUFFERED=1
USER footnote
WORKDIR /data
VOLUME ["/data", "/cache"]
EXPOSE 8000
CMD ["footnote", "serve", "--host", "0.0.0.0", "--port", "8000"]
