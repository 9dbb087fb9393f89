# An image for a cluster's nodes. In a clone:
#   docker build -f deploy/Dockerfile -t discover --build-arg EXTRAS=cluster,systems .
ARG BASE=python:3.14-slim

FROM $BASE AS build
ARG EXTRAS=cluster
COPY . /source
RUN python3 -m venv /opt/discover && /opt/discover/bin/pip install --no-cache-dir "/source[$EXTRAS]"

FROM $BASE
# The sandbox uses libseccomp, benchmarks compile C++, and KubeRay's probes call wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ libseccomp2 wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 discover
COPY --from=build /opt/discover /opt/discover
ENV PATH=/opt/discover/bin:$PATH RAY_USAGE_STATS_ENABLED=0
# By number, or Kubernetes cannot tell that it is not root.
USER 1000
WORKDIR /home/discover
CMD ["discover", "doctor"]
