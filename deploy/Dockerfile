# From the repository's root: docker build -f deploy/Dockerfile -t robotgate .

ARG BUILD_BASE=rust:1.100-bookworm
ARG RUNTIME_BASE=scratch

FROM ${BUILD_BASE} AS build
WORKDIR /src
COPY . .
RUN make release
# The binary, the few libraries that it links, and the roots for fetching range lists.
RUN mkdir -p /out/usr/bin /out/var/lib/robotgate /out/tmp \
    && strip -o /out/usr/bin/robotgate target/release/robotgate \
    && ldd /out/usr/bin/robotgate | grep -o '/[^ ]*' | xargs cp --parents --dereference -t /out /etc/ssl/certs/ca-certificates.crt \
    && chown 65532:65532 /out/var/lib/robotgate \
    && chmod 1777 /out/tmp

FROM ${RUNTIME_BASE}
COPY --from=build /out/ /
ENV PATH=/usr/bin \
    ROBOTGATE_ADMIN=0.0.0.0:9477 \
    ROBOTGATE_STATE_DIR=/var/lib/robotgate
USER 65532:65532
# The only place that robotgate writes, so the root file system can be read-only.
VOLUME /var/lib/robotgate
EXPOSE 8080 9477
HEALTHCHECK --interval=10s --timeout=6s --start-period=10s CMD ["/usr/bin/robotgate", "health"]
ENTRYPOINT ["/usr/bin/robotgate"]
CMD ["serve"]
