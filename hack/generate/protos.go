package main

import (
	"context"
	"fmt"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

const gcsProto = "internal/ray/internal/gcspb/gcs.proto"

// protos does protoc's part in Go, so that generating needs no other program.
func protos() files {
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{}, SourceInfoMode: protocompile.SourceInfoStandard}
	compiled := must(compiler.Compile(context.Background(), gcsProto))
	request := must(proto.Marshal(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{gcsProto},
		Parameter:      new("paths=source_relative"),
		ProtoFile:      []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(compiled[0])},
	}))
	var response pluginpb.CodeGeneratorResponse
	check(proto.Unmarshal(goTool("on "+gcsProto, request, "protoc-gen-go"), &response))
	if response.Error != nil {
		check(fmt.Errorf("protoc-gen-go on %s: refused: %s", gcsProto, response.GetError()))
	}
	file := response.GetFile()[0]
	return files{file.GetName(): []byte(file.GetContent())}
}
