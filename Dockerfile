FROM python:3.14-slim AS build

# PyTorch's name for its build: cpu, or for CUDA one such as cu130.
ARG TORCH=cpu
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/venv \
    && pip install --index-url "https://download.pytorch.org/whl/${TORCH}" torch==2.16.0 torchvision==0.29.2

WORKDIR /source
COPY requirements.txt ./
RUN pip install --requirement requirements.txt
COPY pyproject.toml README.md LICENSE NOTICE ./
COPY core core
COPY dashboard dashboard
COPY weights weights
RUN pip install --no-deps .


FROM python:3.14-slim

RUN useradd --create-home --uid 1000 clinic && install --directory --owner clinic --mode 700 /data
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH POSTERIOR_POLE_HOME=/data STREAMLIT_SERVER_HEADLESS=true
USER 1000
WORKDIR /home/clinic
VOLUME /data
EXPOSE 8501
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8501); c.request('GET', '/_stcore/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["posterior-pole"]
# As it starts, the dashboard prints the address that holds its secret.
CMD ["dashboard", "--host", "0.0.0.0", "--port", "8501"]
