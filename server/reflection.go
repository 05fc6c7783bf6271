package server

import (
	_ "embed"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/reflection"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionalphapb "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// descriptors is the contract with its comments, which generated Go leaves out. "make generate" writes it.
//
//go:embed descriptors.binpb
var descriptors []byte

func registerReflection(server *grpc.Server) error {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(descriptors, &set); err != nil {
		return err
	}
	var files commentedFiles
	for _, description := range set.GetFile() {
		file, err := protodesc.NewFile(description, protoregistry.GlobalFiles)
		if err != nil {
			return err
		}
		if err := files.own.RegisterFile(file); err != nil {
			return err
		}
	}
	options := reflection.ServerOptions{Services: server, DescriptorResolver: &files}
	reflectionpb.RegisterServerReflectionServer(server, reflection.NewServerV1(options))
	reflectionalphapb.RegisterServerReflectionServer(server, reflection.NewServer(options))
	return nil
}

// commentedFiles prefers our own files, and falls back on all that are linked in.
type commentedFiles struct {
	own protoregistry.Files
}

func (c *commentedFiles) FindFileByPath(path string) (protoreflect.FileDescriptor, error) {
	if file, err := c.own.FindFileByPath(path); !errors.Is(err, protoregistry.NotFound) {
		return file, err
	}
	return protoregistry.GlobalFiles.FindFileByPath(path)
}

func (c *commentedFiles) FindDescriptorByName(name protoreflect.FullName) (protoreflect.Descriptor, error) {
	if descriptor, err := c.own.FindDescriptorByName(name); !errors.Is(err, protoregistry.NotFound) {
		return descriptor, err
	}
	return protoregistry.GlobalFiles.FindDescriptorByName(name)
}
