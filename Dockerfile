FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN make release VERSION="$VERSION"

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/dist/pgreactive /pgreactive
USER 65532:65532
# Outside loopback the server starts only with a JWT setting.
ENV PGREACTIVE_LISTEN=:50051 PGREACTIVE_HTTP_LISTEN=:8080
EXPOSE 50051 8080
ENTRYPOINT ["/pgreactive"]
CMD ["serve"]
