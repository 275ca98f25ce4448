package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

const gcsProto = "internal/ray/internal/gcspb/gcs.proto"

// protos does protoc's part in Go, so that generating needs no other program.
func protos() (files, error) {
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{}, SourceInfoMode: protocompile.SourceInfoStandard}
	compiled, err := compiler.Compile(context.Background(), gcsProto)
	if err != nil {
		return nil, err
	}
	response, err := protocGenGo(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{gcsProto},
		Parameter:      proto.String("paths=source_relative"),
		ProtoFile:      []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(compiled[0])},
	})
	if err != nil {
		return nil, fmt.Errorf("protoc-gen-go on %s: %w", gcsProto, err)
	}
	generated := files{}
	for _, file := range response.GetFile() {
		generated[file.GetName()] = []byte(file.GetContent())
	}
	return generated, nil
}

func protocGenGo(request *pluginpb.CodeGeneratorRequest) (*pluginpb.CodeGeneratorResponse, error) {
	in, err := proto.Marshal(request)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("go", "tool", "protoc-gen-go")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(in), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	response := &pluginpb.CodeGeneratorResponse{}
	if err := proto.Unmarshal(out, response); err != nil {
		return nil, err
	}
	if response.Error != nil {
		return nil, fmt.Errorf("refused: %s", response.GetError())
	}
	return response, nil
}
