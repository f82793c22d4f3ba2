# guidd, as one static file with the certificates that TLS to a store needs.
FROM golang:1.27 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o guidd ./cmd/guidd

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/guidd /guidd
USER 65532:65532
# Empty, so that guidd asks for a store. Containers that each had their own would give the same IDs.
ENV GUIDD_STORE=""
EXPOSE 7410
ENTRYPOINT ["/guidd"]
CMD ["serve", "-listen", ":7410"]
