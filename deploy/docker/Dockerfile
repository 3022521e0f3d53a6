# From the top of the source tree: docker build -f deploy/docker/Dockerfile -t muster .
FROM debian:12-slim AS build
COPY deploy/packages.sh /src/deploy/
RUN bash -c 'source /src/deploy/packages.sh && install_packages "${BUILD_PACKAGES[@]}" "${DEB_PACKAGES[@]}"'
COPY . /src
RUN cmake -S /src -B /build && cmake --build /build --parallel "$(nproc)" && cd /build && cpack

FROM debian:12-slim
COPY --from=build /build/muster_*.deb /tmp/
RUN apt-get update \
    && apt-get install --yes --no-install-recommends /tmp/muster_*.deb \
    && rm -r /tmp/muster_*.deb /var/lib/apt/lists/* \
    && useradd --system --uid 10001 --create-home --home-dir /var/lib/muster muster
USER 10001
WORKDIR /var/lib/muster
CMD ["muster-worker"]
